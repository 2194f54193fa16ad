file(GLOB sources CONFIGURE_DEPENDS *.c ../graph/*.c)
causald_module(forecast SOURCES ${sources} MODULES estimate recording)
