# What the formats share. Each folder is one of them, and knows no other.
causald_module(render MODULES analysis)
causald_subdirectories()
