"""Whether a page can be read: the contrast of its text, and what a narrow window cuts off."""
import json

# Text is held against every colour of the nearest background that is opaque, and of the gradients on it.
FAINT_TEXT = """(() => {
    const pen = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
    const rgba = (colour) => {
        pen.clearRect(0, 0, 1, 1);
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        return [...pen.getImageData(0, 0, 1, 1).data];
    };
    const light = (colour) => colour.slice(0, 3).map((part) => part / 255)
        .reduce((sum, part, index) => sum + [0.2126, 0.7152, 0.0722][index] * (part < 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4), 0.05);
    const behind = (node) => {
        const style = getComputedStyle(node), plain = rgba(style.backgroundColor);
        const stops = (style.backgroundImage.match(/(rgba?|color)\\([^)]*\\)/g) ?? []).map(rgba).filter((stop) => stop[3] === 255);
        return [...stops, ...(plain[3] === 255 ? [plain] : behind(node.parentElement))];
    };
    return [...document.querySelectorAll('body :not(script, option)')]
        .filter((node) => node.checkVisibility({opacityProperty: true}) && [...node.childNodes].some((child) => child.data?.trim()))
        .map((node) => {
            const ink = light(rgba(getComputedStyle(node).color));
            return [node.textContent, Math.min(...behind(node).map(light).map((paper) => Math.max(ink / paper, paper / ink)))];
        }).filter(([, contrast]) => contrast < 4.5);
})()"""


def expect_whole(browser, selector):
    """Nothing of them is cut off or lies beyond the window's side."""
    cut = browser.value(f"""[...document.querySelectorAll({json.dumps(selector)})].filter((node) => node.scrollWidth > node.clientWidth + 1
        || node.scrollHeight > node.clientHeight + 1
        || node.getBoundingClientRect().right > node.closest('.scroll').getBoundingClientRect().right + 1).length""")
    assert browser.boxes(selector) and cut == 0, f"{cut} of {selector} are cut"
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")


def expect_readable(browser):
    """In both themes, and then on a phone."""
    cells = len(browser.boxes("td"))
    for scheme in ("light", "dark"):
        browser.prefer(scheme)
        assert browser.value(FAINT_TEXT) == [], browser.value(FAINT_TEXT)
    browser.resize(390, 700)
    assert len(browser.boxes("td")) == cells
    expect_whole(browser, ".rows td, .threads div")
    labels = browser.value("""[...document.querySelectorAll('.box span')]
        .filter((label) => label.textContent && label.checkVisibility({opacityProperty: true})).map((label) => label.clientWidth)""")
    assert labels and min(labels) > 35, labels
