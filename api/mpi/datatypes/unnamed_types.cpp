// Predefined types that a program asks for by their properties. Fortran's kinds are gfortran's.

#include <cfloat>
#include <map>

#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi {
namespace unnamed {
namespace {

/// The same question always gives the same handle.
std::map<std::tuple<int, std::intptr_t, std::intptr_t>, MPI_Datatype> answers;
std::mutex answers_mutex;

/// The type for a combiner and two arguments. `define` is called the first time.
template <class Define>
MPI_Datatype answer(int combiner, std::intptr_t first, std::intptr_t second, Define define) {
  const std::scoped_lock lock(answers_mutex);
  const std::tuple question(combiner, first, second);
  if (const auto found = answers.find(question); found != answers.end()) return found->second;
  return answers[question] = add_unnamed_type(define());
}

/// A named type again, but with contents.
MPI_Datatype alias(MPI_Datatype named, const recipe& made) {
  const type_definition& model = *type_of(named).definition;
  return answer(made.combiner, made.number_at(0), made.arguments.back().values[0], [&] {
    type_definition same = model;
    same.made = made;
    return same;
  });
}

MPI_Datatype floating_kind(int combiner, int p, int r) {
  struct kind {
    int precision;
    int range;
    MPI_Datatype real;
    MPI_Datatype complex;
  };
  if (p == MPI_UNDEFINED && r == MPI_UNDEFINED) fail(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED");
  static_assert(MPI_UNDEFINED < 0); // So it asks for nothing.
  for (const kind& each :
       {kind{6, 37, MPI_REAL4, MPI_COMPLEX8}, kind{15, 307, MPI_REAL8, MPI_COMPLEX16},
        kind{LDBL_DIG, 4931, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
        kind{33, 4931, MPI_REAL16, MPI_COMPLEX32}}) {
    if (p > each.precision || r > each.range) continue;
    return alias(combiner == MPI_COMBINER_F90_REAL ? each.real : each.complex,
                 recipe(combiner).integer(p).integer(r));
  }
  fail(MPI_ERR_ARG, "p is {} and r is {}, but no kind has more than 33 and 4931", p, r);
}

/// Calls `use` with a value of the first of `Numbers` that `type` is. Null if it is none of them.
template <class... Numbers, class Use>
kernel_finder as_one_of(const type_definition& type, Use use) {
  using kind = scalar_format::kind;
  kernel_finder result = nullptr;
  const auto attempt = [&]<class T>(T number) {
    const kind is = std::is_same_v<T, long double> ? kind::extended
                    : std::is_floating_point_v<T>  ? kind::ieee
                    : std::is_signed_v<T>          ? kind::signed_integer
                                                   : kind::unsigned_integer;
    if (type.format.is == is && type.format.bytes == sizeof number &&
        type.layout.size() == sizeof number) {
      result = use(number);
    }
  };
  (attempt(Numbers{}), ...);
  return result;
}

template <class... Others, class Use>
kernel_finder as_integer_or(const type_definition& type, Use use) {
  return as_one_of<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                   std::uint32_t, std::int64_t, std::uint64_t, Others...>(type, use);
}

MPI_Datatype pair_of(const definition_ref& value, const definition_ref& index) {
  for (MPI_Datatype named : {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_2INT, MPI_SHORT_INT,
                             MPI_LONG_DOUBLE_INT, MPI_2REAL, MPI_2DOUBLE_PRECISION, MPI_2INTEGER}) {
    const auto& parts = type_of(named).definition->parts;
    if (parts[0].type == value.get() && parts[1].type == index.get()) return named;
  }
  const kernel_finder finder =
      as_integer_or<float, double, long double>(*value, [&]<class Value>(Value) {
        return as_integer_or(*index, []<class Index>(Index) -> kernel_finder {
          return kernels::locating<located<Value, Index>>;
        });
      });
  if (finder == nullptr) return MPI_DATATYPE_NULL;
  return answer(MPI_COMBINER_VALUE_INDEX, reinterpret_cast<std::intptr_t>(value->handle),
                reinterpret_cast<std::intptr_t>(index->handle), [&] {
                  type_definition pair = define_pair(*value, *index, finder);
                  pair.made = recipe(MPI_COMBINER_VALUE_INDEX).type(value).type(index);
                  return pair;
                });
}

} // namespace
} // namespace unnamed

void close_unnamed_datatypes() {
  unnamed::answers.clear();
}

void Type_create_f90_real(int p, int r, MPI_Datatype* newtype) {
  required(newtype, "newtype") = unnamed::floating_kind(MPI_COMBINER_F90_REAL, p, r);
}

void Type_create_f90_complex(int p, int r, MPI_Datatype* newtype) {
  required(newtype, "newtype") = unnamed::floating_kind(MPI_COMBINER_F90_COMPLEX, p, r);
}

void Type_create_f90_integer(int r, MPI_Datatype* newtype) {
  if (r > 38) fail(MPI_ERR_ARG, "r is {}, but no kind has more than 38", r);
  MPI_Datatype named = r <= 2    ? MPI_INTEGER1
                       : r <= 4  ? MPI_INTEGER2
                       : r <= 9  ? MPI_INTEGER4
                       : r <= 18 ? MPI_INTEGER8
                                 : MPI_INTEGER16;
  required(newtype, "newtype") = unnamed::alias(named, recipe(MPI_COMBINER_F90_INTEGER).integer(r));
}

void Type_match_size(int typeclass, int size, MPI_Datatype* datatype) {
  MPI_Datatype& result = required(datatype, "datatype");
  const auto choose = [&](std::initializer_list<MPI_Datatype> members) {
    for (MPI_Datatype each : members) {
      if (std::cmp_equal(type_of(each).size, size)) return each;
    }
    fail(MPI_ERR_ARG, "size is {}, but typeclass has no type of that size", size);
  };
  if (typeclass == MPI_TYPECLASS_INTEGER) {
    result = choose({MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16});
  } else if (typeclass == MPI_TYPECLASS_REAL) {
    result = choose({MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16});
  } else if (typeclass == MPI_TYPECLASS_COMPLEX) {
    result = choose({MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32});
  } else {
    fail(MPI_ERR_ARG, "typeclass is {}, which is no class of types", typeclass);
  }
}

void Type_get_value_index(MPI_Datatype value_type, MPI_Datatype index_type,
                          MPI_Datatype* pair_type) {
  const definition_ref& value = type_of(value_type, "value_type").definition;
  required(pair_type, "pair_type") =
      unnamed::pair_of(value, type_of(index_type, "index_type").definition);
}

} // namespace herald::mpi
