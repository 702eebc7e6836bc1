# The simulator: an engine that runs PTX, and the CUDA driver API in front of it.

find_package(Threads REQUIRED)

file(GLOB engine_sources CONFIGURE_DEPENDS *.cpp check/*.cpp exec/*.cpp isa/*.cpp ptx/*.cpp)
add_library(rutile_sim_engine STATIC ${engine_sources})
target_link_libraries(rutile_sim_engine PUBLIC rutile_target Threads::Threads)
# Instructions must round exactly as they are written. Not every one of them can be vectorised.
target_compile_options(rutile_sim_engine PRIVATE -ffp-contract=off -fno-math-errno -Wno-pass-failed)

file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(rutile_sim SHARED ${driver_sources})
target_link_libraries(rutile_sim PRIVATE rutile_sim_engine)
target_compile_options(rutile_sim PRIVATE $<$<CONFIG:Release>:-O1>)
# Its threads outlive any dlclose, and its calls must not bind to a real driver in the process.
target_link_options(rutile_sim PRIVATE -Wl,-z,nodelete -Wl,-z,defs -Wl,-Bsymbolic)
rutile_ship(rutile_sim)
