import pytest

from derivations import catalogue, gaussian
from derivations.loss import Loss
from verify import battery


@pytest.mark.parametrize("check", battery.CHECKS)
@pytest.mark.parametrize("loss", catalogue.examples())
def test_the_catalogue_passes_the_battery(loss, check):
    check(loss)


@pytest.mark.parametrize(
    "check", [battery.deterministic_routes_agree, battery.derivatives_are_those_of_the_risk]
)
def test_the_battery_catches_a_wrong_closed_form(check, monkeypatch):
    right = gaussian.partial_moment
    monkeypatch.setattr(gaussian, "partial_moment", lambda order, a: right(order, a) * 1001 / 1000)
    with pytest.raises(battery.BatteryFailure):
        check(Loss("Max(0, 1.0625 - s)^2"))
