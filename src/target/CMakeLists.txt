add_library(rutile_target STATIC Arch.cpp Driver.cpp)
