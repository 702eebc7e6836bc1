add_test(NAME lit COMMAND ${RUTILE_LIT} --succinct --verbose ${CMAKE_CURRENT_SOURCE_DIR}
         --param build=${PROJECT_BINARY_DIR} --param llvm=${LLVM_TOOLS_BINARY_DIR})
