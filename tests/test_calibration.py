"""False-positive rates and coverage, by simulation."""

import calibration


def test_size_is_3_to_7_percent_in_at_least_124_of_the_144_cases():
    sizes = calibration.rates(8000, ("serial",), power=False)["rate"]

    assert len(sizes) == 144
    assert sizes.between(3, 7).sum() >= 124


def test_the_other_procedures_hold_their_levels_under_red_noise():
    table = calibration.other_procedures(10_000, lengths=(60, 120))

    assert table[["joint F", "Pearson", "Spearman", "Sen"]].stack().between(3, 7.5).all()
    assert (table["best lag"] <= 8).all()
    assert table[["covers r", "covers new y"]].stack().between(92, 98).all()
