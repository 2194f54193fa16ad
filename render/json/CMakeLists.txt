causald_module(render_json MODULES render)
