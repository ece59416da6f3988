pyro_folder(symbol USES base profile format net unwind PACKAGES libdeflate liblzma libzstd)
target_link_libraries(pyro_symbol PUBLIC iberty) # a static library with no pkg-config file
