causald_unit_test(service service profile)
