set(CHECKED_LEVEL -O1)
causald_unit_test(service service profile)
