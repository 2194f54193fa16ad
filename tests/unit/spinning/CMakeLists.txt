causald_unit_test(spinning graph)
