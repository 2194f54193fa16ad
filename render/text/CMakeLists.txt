causald_module(render_text MODULES render)
