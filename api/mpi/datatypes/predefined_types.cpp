// The predefined datatypes. Fortran's have the sizes that gfortran gives them.

#include <complex>
#include <deque>

#include "api/mpi/datatypes/datatype.hpp"
#include "api/mpi/datatypes/short_floats.hpp"

namespace herald::mpi {

std::array<datatype*, 256> predefined_types{};

namespace {

std::deque<datatype> storage;

using kind = scalar_format::kind;

void publish(MPI_Datatype handle, const char* name, type_definition definition) {
  definition.handle = handle;
  datatype& type = storage.emplace_back(std::make_shared<type_definition>(std::move(definition)));
  type.committed = true;
  type.name = name;
  predefined_types.at(number_in(handle) - number_in(MPI_DATATYPE_NULL)) = &type;
}

/// A basic type: one scalar, or two for a complex number.
void basic(MPI_Datatype handle, const char* name, scalar_format format, kernel_finder finder,
           std::size_t scalars = 1) {
  if (format.external_bytes == 0) format.external_bytes = format.bytes;
  type_definition made;
  made.layout = memory::layout::plain(scalars * format.bytes);
  made.alignment = format.bytes;
  made.kernels = finder;
  made.format = format;
  made.elements = 1;
  made.external_size = scalars * format.external_bytes;
  publish(handle, name, std::move(made));
}

template <class T>
void integer(MPI_Datatype handle, const char* name, std::size_t external_bytes = sizeof(T)) {
  const kind sign = std::is_signed_v<T> ? kind::signed_integer : kind::unsigned_integer;
  basic(handle, name, {sign, sizeof(T), external_bytes}, kernels::integer<T>);
}

#if defined(__SIZEOF_FLOAT128__)
using quadruple = __float128;
#else
using quadruple = long double;
#endif

template <class T>
constexpr scalar_format floating_format{
    std::is_same_v<T, long double> ? kind::extended : kind::ieee, sizeof(T)};

template <class T>
void floating(MPI_Datatype handle, const char* name) {
  basic(handle, name, floating_format<T>, kernels::floating<T>);
}

template <class T>
void complex(MPI_Datatype handle, const char* name) {
  basic(handle, name, floating_format<T>, kernels::arithmetic<std::complex<T>>, 2);
}

template <class T>
void logical(MPI_Datatype handle, const char* name) {
  basic(handle, name, {kind::logical, sizeof(T)}, kernels::logical<T>);
}

template <class Value, class Index>
void pair(MPI_Datatype handle, const char* name, MPI_Datatype value, MPI_Datatype index = MPI_INT) {
  publish(handle, name,
          define_pair(*find_predefined(value)->definition, *find_predefined(index)->definition,
                      kernels::locating<located<Value, Index>>));
}

} // namespace

void open_datatypes() {
  integer<MPI_Aint>(MPI_AINT, "MPI_AINT");
  integer<MPI_Count>(MPI_COUNT, "MPI_COUNT");
  integer<MPI_Offset>(MPI_OFFSET, "MPI_OFFSET");
  integer<char>(MPI_CHAR, "MPI_CHAR");
  integer<signed char>(MPI_SIGNED_CHAR, "MPI_SIGNED_CHAR");
  integer<unsigned char>(MPI_UNSIGNED_CHAR, "MPI_UNSIGNED_CHAR");
  integer<short>(MPI_SHORT, "MPI_SHORT");
  integer<unsigned short>(MPI_UNSIGNED_SHORT, "MPI_UNSIGNED_SHORT");
  integer<int>(MPI_INT, "MPI_INT");
  integer<unsigned>(MPI_UNSIGNED, "MPI_UNSIGNED");
  integer<long>(MPI_LONG, "MPI_LONG", 4);
  integer<unsigned long>(MPI_UNSIGNED_LONG, "MPI_UNSIGNED_LONG", 4);
  integer<long long>(MPI_LONG_LONG_INT, "MPI_LONG_LONG_INT");
  integer<unsigned long long>(MPI_UNSIGNED_LONG_LONG, "MPI_UNSIGNED_LONG_LONG");
  integer<std::int8_t>(MPI_INT8_T, "MPI_INT8_T");
  integer<std::uint8_t>(MPI_UINT8_T, "MPI_UINT8_T");
  integer<std::int16_t>(MPI_INT16_T, "MPI_INT16_T");
  integer<std::uint16_t>(MPI_UINT16_T, "MPI_UINT16_T");
  integer<std::int32_t>(MPI_INT32_T, "MPI_INT32_T");
  integer<std::uint32_t>(MPI_UINT32_T, "MPI_UINT32_T");
  integer<std::int64_t>(MPI_INT64_T, "MPI_INT64_T");
  integer<std::uint64_t>(MPI_UINT64_T, "MPI_UINT64_T");
  integer<std::int32_t>(MPI_INTEGER, "MPI_INTEGER");
  integer<std::int8_t>(MPI_INTEGER1, "MPI_INTEGER1");
  integer<std::int16_t>(MPI_INTEGER2, "MPI_INTEGER2");
  integer<std::int32_t>(MPI_INTEGER4, "MPI_INTEGER4");
  integer<std::int64_t>(MPI_INTEGER8, "MPI_INTEGER8");

  floating<float>(MPI_FLOAT, "MPI_FLOAT");
  floating<double>(MPI_DOUBLE, "MPI_DOUBLE");
  floating<long double>(MPI_LONG_DOUBLE, "MPI_LONG_DOUBLE");
  floating<float>(MPI_REAL, "MPI_REAL");
  floating<double>(MPI_DOUBLE_PRECISION, "MPI_DOUBLE_PRECISION");
  floating<float>(MPI_REAL4, "MPI_REAL4");
  floating<double>(MPI_REAL8, "MPI_REAL8");

  complex<float>(MPI_C_COMPLEX, "MPI_C_COMPLEX");
  complex<double>(MPI_C_DOUBLE_COMPLEX, "MPI_C_DOUBLE_COMPLEX");
  complex<long double>(MPI_C_LONG_DOUBLE_COMPLEX, "MPI_C_LONG_DOUBLE_COMPLEX");
  complex<float>(MPI_CXX_FLOAT_COMPLEX, "MPI_CXX_FLOAT_COMPLEX");
  complex<double>(MPI_CXX_DOUBLE_COMPLEX, "MPI_CXX_DOUBLE_COMPLEX");
  complex<long double>(MPI_CXX_LONG_DOUBLE_COMPLEX, "MPI_CXX_LONG_DOUBLE_COMPLEX");
  complex<float>(MPI_COMPLEX, "MPI_COMPLEX");
  complex<double>(MPI_DOUBLE_COMPLEX, "MPI_DOUBLE_COMPLEX");
  complex<float>(MPI_COMPLEX8, "MPI_COMPLEX8");
  complex<double>(MPI_COMPLEX16, "MPI_COMPLEX16");

  logical<std::uint8_t>(MPI_C_BOOL, "MPI_C_BOOL");
  logical<std::uint8_t>(MPI_CXX_BOOL, "MPI_CXX_BOOL");
  logical<std::uint32_t>(MPI_LOGICAL, "MPI_LOGICAL");
  logical<std::uint8_t>(MPI_LOGICAL1, "MPI_LOGICAL1");
  logical<std::uint16_t>(MPI_LOGICAL2, "MPI_LOGICAL2");
  logical<std::uint32_t>(MPI_LOGICAL4, "MPI_LOGICAL4");
  logical<std::uint64_t>(MPI_LOGICAL8, "MPI_LOGICAL8");

  pair<float, int>(MPI_FLOAT_INT, "MPI_FLOAT_INT", MPI_FLOAT);
  pair<double, int>(MPI_DOUBLE_INT, "MPI_DOUBLE_INT", MPI_DOUBLE);
  pair<long, int>(MPI_LONG_INT, "MPI_LONG_INT", MPI_LONG);
  pair<int, int>(MPI_2INT, "MPI_2INT", MPI_INT);
  pair<short, int>(MPI_SHORT_INT, "MPI_SHORT_INT", MPI_SHORT);
  pair<long double, int>(MPI_LONG_DOUBLE_INT, "MPI_LONG_DOUBLE_INT", MPI_LONG_DOUBLE);
  pair<float, float>(MPI_2REAL, "MPI_2REAL", MPI_REAL, MPI_REAL);
  pair<double, double>(MPI_2DOUBLE_PRECISION, "MPI_2DOUBLE_PRECISION", MPI_DOUBLE_PRECISION,
                       MPI_DOUBLE_PRECISION);
  pair<int, int>(MPI_2INTEGER, "MPI_2INTEGER", MPI_INTEGER, MPI_INTEGER);

  basic(MPI_BYTE, "MPI_BYTE", {kind::opaque, 1}, kernels::bitwise<std::uint8_t>);

  floating<half_float>(MPI_REAL2, "MPI_REAL2");
  floating<half_float>(MPIX_C_FLOAT16, "MPIX_C_FLOAT16");
  floating<brain_float>(MPIX_BFLOAT16, "MPIX_BFLOAT16");

  // These can be moved, but not reduced.
  basic(MPI_COMPLEX4, "MPI_COMPLEX4", {kind::ieee, 2}, nullptr, 2);
  basic(MPI_PACKED, "MPI_PACKED", {kind::opaque, 1}, nullptr);
  basic(MPI_CHARACTER, "MPI_CHARACTER", {kind::opaque, 1}, nullptr);
  basic(MPI_WCHAR, "MPI_WCHAR", {kind::opaque, sizeof(wchar_t), 2}, nullptr);

  publish(lower_marker, "MPI_LB", type_definition());
  publish(upper_marker, "MPI_UB", type_definition());

  basic(MPI_LOGICAL16, "MPI_LOGICAL16", {kind::logical, 16}, kernels::logical<__uint128_t>);
  basic(MPI_INTEGER16, "MPI_INTEGER16", {kind::signed_integer, 16},
        kernels::integer<__int128_t, __uint128_t>);
  basic(MPI_REAL16, "MPI_REAL16", {kind::ieee, 16}, kernels::floating<quadruple>);
  basic(MPI_COMPLEX32, "MPI_COMPLEX32", {kind::ieee, 16},
        kernels::arithmetic<std::complex<quadruple>>, 2);
}

void close_datatypes() {
  close_unnamed_datatypes();
  close_derived_datatypes();
  predefined_types = {};
  storage.clear();
}

} // namespace herald::mpi
