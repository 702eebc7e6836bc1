add_library(rutile_build STATIC CrateInputs.cpp Invocation.cpp Settings.cpp Toolkit.cpp Wrapper.cpp)
target_link_libraries(rutile_build PUBLIC rutile_support rutile_target)
