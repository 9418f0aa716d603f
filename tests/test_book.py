import base64
import io
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest

from densagg import book


def grey(level):
    return plt.figure(figsize=(0.1, 0.1), facecolor=str(level))


def shade(png):
    return plt.imread(io.BytesIO(png))[0, 0, 0]


def test_slider_has_a_frame_for_each_value_and_prints_the_one_at_start():
    open_figures = plt.get_fignums()
    slider = book.slider(grey, np.array([0.2, 0.4, 1.0]), label="Level", alt="Grey", start=1)
    frames = re.findall(r'base64,([^"]+)"', slider._repr_html_())
    assert [shade(base64.b64decode(frame)) for frame in frames] == pytest.approx([0.2, 0.4, 1])
    assert shade(slider._repr_png_()) == pytest.approx(0.4)
    assert repr(slider) == "<Slider: Level = 0.2, 0.4, 1>"
    assert plt.get_fignums() == open_figures


def test_slider_keeps_text_as_text():
    text = '"><b>'
    html = book.slider(lambda _: grey(0), [text], label=text, alt=text)._repr_html_()
    assert "<b>" not in html
    assert "&quot;&gt;&lt;b&gt;" in html


@pytest.mark.parametrize(("values", "start"), [([], 0), ([0.5], 1), ([0.5], -1)])
def test_slider_refuses_a_start_that_is_not_among_the_values(values, start):
    with pytest.raises(ValueError, match="start must be an index"):
        book.slider(grey, values, label="Level", alt="Grey", start=start)
