from synthgen.dataset.units import format_count, format_energy


def test_quantities_have_no_exponent():
    assert list(map(format_count, (0.25, 60.7, 45_000, 1.234e7, 2e9))) == [
        "0.25",
        "61",
        "45,000",
        "12.3 M",
        "2,000.0 M",
    ]
    assert list(map(format_energy, (6.07e-8, 0.9999, 2))) == ["0.0000607 Wh", "1,000 Wh", "2.0 kWh"]
