# Every folder below that has a CMakeLists.txt registers its own tests.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
