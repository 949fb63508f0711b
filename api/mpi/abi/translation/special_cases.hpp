#pragma once

// The calls that need more than their arguments translated. Each hides the entry point of its name
// from the generated code, which has translated all that the tables describe.

#include "api/mpi/abi/translation/values.hpp"

namespace herald::abi::translation {

using User_function = void(void*, void*, int*, Datatype*);
using User_function_c = void(void*, void*, MPI_Count*, Datatype*);

using Comm_errhandler_function = void(Comm*, Error*, ...);
using File_errhandler_function = void(File*, Error*, ...);
using Session_errhandler_function = void(Session*, Error*, ...);
using Win_errhandler_function = void(Win*, Error*, ...);

template <class Handle>
using copy_function = Error(Handle, Keyval, void*, void*, void*, int*);
template <class Handle>
using delete_function = Error(Handle, Keyval, void*, void*);

using Copy_function = copy_function<Comm>;
using Comm_copy_attr_function = copy_function<Comm>;
using Type_copy_attr_function = copy_function<Datatype>;
using Win_copy_attr_function = copy_function<Win>;
using Delete_function = delete_function<Comm>;
using Comm_delete_attr_function = delete_function<Comm>;
using Type_delete_attr_function = delete_function<Datatype>;
using Win_delete_attr_function = delete_function<Win>;

using Grequest_query_function = Error(void*, Status*);
using Grequest_free_function = Error(void*);
using Grequest_cancel_function = Error(void*, int);

template <class Count>
using conversion_function = Error(void*, Datatype, Count, void*, MPI_Offset, void*);
using Datarep_conversion_function = conversion_function<int>;
using Datarep_conversion_function_c = conversion_function<MPI_Count>;
using Datarep_extent_function = Error(Datatype, MPI_Aint*, void*);

using MPIX_Completion_function = void(Status*, void*);

// In callbacks.cpp. The callbacks of the tools interface need nothing: their handles are pointers,
// and the one safety level that they are told is 0 in every ABI.

int Op_create(User_function* user_fn, int commute, MPI_Op* op);
int Op_create_c(User_function_c* user_fn, int commute, MPI_Op* op);

int Comm_create_errhandler(Comm_errhandler_function* user_fn, MPI_Errhandler* errhandler);
int File_create_errhandler(File_errhandler_function* user_fn, MPI_Errhandler* errhandler);
int Session_create_errhandler(Session_errhandler_function* user_fn, MPI_Errhandler* errhandler);
int Win_create_errhandler(Win_errhandler_function* user_fn, MPI_Errhandler* errhandler);

int Keyval_create(Copy_function* copy, Delete_function* drop, int* keyval, void* state);
int Comm_create_keyval(Copy_function* copy, Delete_function* drop, int* keyval, void* state);
int Type_create_keyval(Type_copy_attr_function* copy, Type_delete_attr_function* drop, int* keyval,
                       void* state);
int Win_create_keyval(Win_copy_attr_function* copy, Win_delete_attr_function* drop, int* keyval,
                      void* state);

int Grequest_start(Grequest_query_function* query, Grequest_free_function* release,
                   Grequest_cancel_function* cancel, void* state, MPI_Request* request);

int Register_datarep(const char* datarep, Datarep_conversion_function* read,
                     Datarep_conversion_function* write, Datarep_extent_function* extent,
                     void* state);
int Register_datarep_c(const char* datarep, Datarep_conversion_function_c* read,
                       Datarep_conversion_function_c* write, Datarep_extent_function* extent,
                       void* state);

int Request_on_complete(MPI_Request* request, MPIX_Completion_function* callback, void* data);

// In hidden_values.cpp.

int Attr_get(MPI_Comm comm, int keyval, void* value, int* flag);
int Comm_get_attr(MPI_Comm comm, int keyval, void* value, int* flag);
int Win_get_attr(MPI_Win win, int keyval, void* value, int* flag);

int Type_get_contents(MPI_Datatype type, int max_integers, int max_addresses, int max_datatypes,
                      int* integers, MPI_Aint* addresses, MPI_Datatype* datatypes);
int Type_get_contents_c(MPI_Datatype type, MPI_Count max_integers, MPI_Count max_addresses,
                        MPI_Count max_large_counts, MPI_Count max_datatypes, int* integers,
                        MPI_Aint* addresses, MPI_Count* large_counts, MPI_Datatype* datatypes);

int Comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm* intercomm, int* errcodes);
int Comm_spawn_multiple(int count, char** commands, char*** argv, const int* maxprocs,
                        const MPI_Info* info, int root, MPI_Comm comm, MPI_Comm* intercomm,
                        int* errcodes);

int T_pvar_handle_alloc(MPI_T_pvar_session session, int index, void* object,
                        MPI_T_pvar_handle* handle, int* count);
int T_event_handle_alloc(int index, void* object, MPI_Info info,
                         MPI_T_event_registration* registration);

// In environment.cpp.

int Init(int* argc, char*** argv);
int Init_thread(int* argc, char*** argv, int required, int* provided);
int Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session);
int Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler);
int Error_class(int code, int* error_class);
int Error_string(int code, char* text, int* length);
int Abi_get_version(int* major, int* minor);
int Lookup_name(const char* service_name, MPI_Info info, char* port_name);

} // namespace herald::abi::translation
