causald_module(report MODULES client render_export render_json render_page render_text)
