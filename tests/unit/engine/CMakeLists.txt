causald_unit_test(engine ledger planner)
