/* Calls two C++ functions of one name, for probes by demangled name. */
// flags: -fno-inline -fno-ipa-cp -fno-ipa-sra -fno-ipa-pure-const
namespace shapes {
int area(int side) {
    return side * side;
}

int area(int width, int height) {
    return width * height;
}
} // namespace shapes

int main(int argc, char **) {
    return shapes::area(argc) + shapes::area(argc, 2) != 3;
}
