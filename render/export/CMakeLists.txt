causald_module(render_export MODULES render)
