"""Runs the checks of the HTML report, or those named, in one browser. tests/e2e/report_page.sh calls it."""
import sys

import asking
import reading
import serving
from browser import Browser
from pages import expect_clean

with Browser() as browser:
    for name, check in {**vars(reading), **vars(asking), **vars(serving)}.items():
        if name.startswith("check_") and name in (sys.argv[1:] or [name]):
            print(name, flush=True)
            browser.reset()
            check(browser)
            expect_clean(browser)
