causald_module(ledger MODULES base)
