causald_unit_test(report report)
