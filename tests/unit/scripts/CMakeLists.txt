causald_unit_test(scripts languages)
