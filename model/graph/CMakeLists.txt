causald_module(graph MODULES recording replay)
