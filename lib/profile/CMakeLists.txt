find_package(ZLIB REQUIRED)
causald_module(profile MODULES base LIBRARIES ZLIB::ZLIB)
