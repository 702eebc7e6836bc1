file(GLOB sources CONFIGURE_DEPENDS *.cpp)

# The runtime as an ordinary library, for Rutile's own tools and tests.
add_library(rutile_runtime_core STATIC ${sources})
target_include_directories(rutile_runtime_core PUBLIC include)
target_link_libraries(rutile_runtime_core PUBLIC ${CMAKE_DL_LIBS})

set(parts rutile_runtime_core)
set(archives $<TARGET_FILE:rutile_runtime_core>)
foreach(part rutile_bundle rutile_target rutile_support)
  if(TARGET ${part})
    target_link_libraries(rutile_runtime_core PUBLIC ${part})
    list(APPEND parts ${part})
    list(APPEND archives $<TARGET_FILE:${part}>)
  endif()
endforeach()

# The runtime as users' programs link it.
set(archive ${RUTILE_LIB_DIR}/librutile_runtime.a)
add_custom_command(
  OUTPUT ${archive}
  COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DTOOLS=${LLVM_TOOLS_BINARY_DIR}
          "-DARCHIVES=${archives}" -DOUTPUT=${archive} -P ${CMAKE_CURRENT_SOURCE_DIR}/Fold.cmake
  DEPENDS ${parts} Fold.cmake
  COMMENT "Folding librutile_runtime.a"
  VERBATIM)
add_custom_target(rutile_runtime ALL DEPENDS ${archive})

install(FILES ${archive} DESTINATION lib/rutile)
install(DIRECTORY include/ DESTINATION include)
