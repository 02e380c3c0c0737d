"""page.py SUBLET: the lab's page, as headless Chromium shows it over a few saves."""

import json
import sys

from browser import Browser
from lab_session import Lab, experiment, temporary_folder, wait_for

MARKUP = "</script><!--<img src=x onerror=alert(1)>\"'&amp;{0}"
# The last byte of the name is not UTF-8.
NAME_IN_CPP, NAME = json.dumps(MARKUP) + ' "é\\xff"', MARKUP + "é\ufffd"


def source(factor="2", last=""):
    return experiment(f"""const std::string name = {NAME_IN_CPP};
  auto& x = lab.buffer<float>("x", 4096, [](std::size_t i) {{ return i % 7; }});
  auto& y = lab.buffer<float>("y", 4096);
  Kernel plain("plain", [](In<float> x, Mut<float> y) {{
    parallel_for(y.size(), [&](Index i) {{ y[i] = 2 * x[i]; }});
  }});
  Kernel other(name, [](In<float> x, Mut<float> y) {{
    parallel_for(y.size(), [&](Index i) {{
      y[i] = {factor} * x[i];  // {MARKUP}
    }});
  }});
  lab.compare({{plain, other}}, x, y);
  lab.show(x, name);
  lab.show(lab.buffer<double, 2>("m", {{20, 40}}, [](std::size_t i, std::size_t j) {{ return i / double(j); }}));
  lab.show(lab.buffer<std::uint8_t, 3>("rgb", {{8, 8, 3}}, [](auto, auto, auto c) {{ return c == 2 ? 255 : 0; }}));
  lab.tune({{.stored = Stored::replace, .candidates = {{{{.block = {{64}}}}}}}}, other, x, y);
  std::cout << name << std::endl;
  {last}""")


def has(browser, selector, *words):
    texts = browser.texts(selector)
    for each in words:
        assert any(each in text for text in texts), f"{selector} lacks {each!r}: {texts}"


def await_save(browser, number, status, listings=2):
    """The page loads a second time when the generated code has come."""
    browser.wait_until(f"""document.querySelector('header').textContent.includes('{status}save {number} ') &&
                           data.saves.at(-1).code.length === {listings}""")


def first_save(browser):
    await_save(browser, 1, "done")
    assert browser.texts(".kernel th") == ["plain", NAME]
    has(browser, ".kernel td", "reference", "B/s", "FLOP/s")
    assert len(browser.texts("#roofline circle")) == 2
    has(browser, "#printed", NAME)

    has(browser, "figcaption", NAME, "20 × 40, from 0 to 19, 20 not finite")
    # The columns, the rows, and the colour bar.
    assert browser.texts("#pictures figure:nth-child(2) text") == "0 10 20 30 0 5 10 15 0 5 10 15".split()
    browser.evaluate("window.rgb = new Image(); rgb.src = document.querySelector('figure:nth-child(3) image').href.baseVal")
    assert browser.wait_until("""{ const canvas = new OffscreenCanvas(1, 1).getContext("2d");
        canvas.drawImage(rgb, 0, 0); rgb.complete && [...canvas.getImageData(0, 0, 1, 1).data] }""") == [0, 0, 255, 255]
    assert "64" in browser.texts("#tuning svg text")
    has(browser, "#tuning svg text", MARKUP[:30])

    browser.evaluate("document.querySelectorAll('#details summary')[1].click()")
    browser.wait_until("document.querySelector('#details details[open] .pane') !== null")
    has(browser, ".pane:first-of-type [data-line]", f"y[i] = 2 * x[i];  // {MARKUP}")
    assert browser.texts(".pane:last-of-type [data-line]"), "no generated line names its source"


def keeps_its_place(browser):
    top = browser.evaluate("document.querySelector('#details details[open]').getBoundingClientRect().top")
    assert abs(top) < 3, top  # Scrolling rounds to whole pixels.
    assert browser.evaluate("document.querySelector('.pane:last-of-type').scrollTop") == 50


def main():
    with temporary_folder() as top, Browser(top / "profile") as browser:
        folder = top / 'a "földer" #1?'
        folder.mkdir()
        with Lab(sys.argv[1], folder / "<b> 100% #1.cpp") as lab:
            lab.save(source())
            page = folder / "<b> 100% #1.lab.html"
            wait_for("the page", page.exists)
            browser.call("Page.navigate", url=page.as_uri())
            first_save(browser)
            assert browser.texts("h1") == ["<b> 100% #1.cpp"]

            browser.evaluate("""document.querySelector('#details details[open]').scrollIntoView();
                                document.querySelector('.pane:last-of-type').scrollTop = 50""")
            keeps_its_place(browser)
            lab.save(source(factor="3"))
            await_save(browser, 2, "results differ")
            has(browser, ".remarks .bad", "y[")
            assert len(browser.texts("#history circle")) == 4 and len(browser.texts("#history .wrong")) == 1
            keeps_its_place(browser)

            lab.save(source(last=f"nonsense;  // {MARKUP}"))
            await_save(browser, 3, "does not compile", listings=0)
            has(browser, "#failure", "nonsense", MARKUP)
            has(browser, ".stale", "save 2")
            assert len(browser.texts("figcaption")) == 3
            keeps_its_place(browser)

            lab.save(source(last="throw std::runtime_error(name);"))
            await_save(browser, 4, "failed")
            has(browser, "#failure", NAME)

        assert browser.texts("img, main script") == []
        assert browser.problems == [], browser.problems
        assert all(url.startswith((folder.as_uri(), "data:")) for url in browser.requests), browser.requests


main()
