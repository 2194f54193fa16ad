causald_unit_test(control control client)
