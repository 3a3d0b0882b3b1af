/* Has 5,000 functions, f0_000 to f9_499, and calls each once. */
// flags: -O0 -g0
// clang-format off
#define TEN(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7) X(p##8) X(p##9)
#define HUNDRED(X, p) TEN(X, p##0) TEN(X, p##1) TEN(X, p##2) TEN(X, p##3) TEN(X, p##4) \
    TEN(X, p##5) TEN(X, p##6) TEN(X, p##7) TEN(X, p##8) TEN(X, p##9)
#define GROUP(X, p) HUNDRED(X, p##0) HUNDRED(X, p##1) HUNDRED(X, p##2) HUNDRED(X, p##3) HUNDRED(X, p##4)
#define ALL(X) GROUP(X, f0_) GROUP(X, f1_) GROUP(X, f2_) GROUP(X, f3_) GROUP(X, f4_) \
    GROUP(X, f5_) GROUP(X, f6_) GROUP(X, f7_) GROUP(X, f8_) GROUP(X, f9_)
#define DEFINE(name) void name(void) {}
#define CALL(name) name();

ALL(DEFINE)

int main(void) {
    ALL(CALL)
    return 0;
}
// clang-format on
