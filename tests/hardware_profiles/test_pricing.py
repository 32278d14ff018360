import pytest

from hardware_profiles.counts import Counts, Layer, Work
from hardware_profiles.pricing import Traffic, paper_energy_uj, price
from hardware_profiles.profile import BUILT_IN, load_profile
from netx_export.errors import InputError

NEURONS = {"fires": True, "spikes": 7, "neuron_updates": 100, "decays": 100}
COUNTS = Counts(
    (
        Layer("encoder", "lif", (Work("graded_synapse", macs=1000),), **NEURONS),
        Layer("hidden", "lif", (Work("synapse", sops=2000),), **NEURONS),
        Layer("product", "attention", (Work("attention", sops=30),)),
        Layer("linear", "relay", (Work("synapse", sops=50),), spikes=9),
    ),
    weight_bits=8,
)
OWN = 'source = "Our lab"\nprocess = "28 nm"\nleaves_out = ["static power"]\n'
PRICES = "[energy_pj]\nsop = 2\nmac = 3\nneuron_update = 5\n"


@pytest.mark.parametrize(
    ("gflops", "millijoules"), [(3.48, 16.01), (10.0, 46.0), (7.88, 36.25)], ids=["ST", "Shift", "CTR"]
)
def test_the_gcn_rows_of_the_papers_table_1(gflops, millijoules):
    work = Work("tensor", macs=gflops * 1e9, dense_ops=gflops * 1e9)
    counts = Counts((Layer("network", "tensor", (work,)),), weight_bits=32)
    assert round(paper_energy_uj(counts) / 1000, 2) == millijoules
    assert round(price(counts, load_profile("45nm")).energy_uj / 1000, 2) == millijoules


@pytest.mark.parametrize(("name", "add", "mac"), [("45nm", 0.9, 4.6), ("45nm-int8", 0.03, 0.23)])
def test_a_neuron_update_is_an_accumulate_and_a_mac_for_its_decay(name, add, mac):
    cost = price(COUNTS, load_profile(name))
    assert cost.energy_uj * 1e6 == pytest.approx((2080 + 200) * add + (1000 + 200) * mac)
    assert cost.on_host == {}


def test_what_loihi_lacks_is_named_and_priced_on_the_host():
    cost = price(COUNTS, load_profile("loihi"), {"encoder": Traffic(14, 10, 1)})
    host = {"graded_synapse": 4600e-6, "attention": 27e-6, "relay": 45e-6}
    chip = {"sops": 2000 * 23.6e-6, "neuron_updates": 200 * 81e-6, "messages": (14 * 1.7 + 30 + 4) * 1e-6}
    assert cost.on_host == pytest.approx(host)
    assert cost.by_event == pytest.approx(chip | {"host": 4672e-6})
    assert sum(cost.by_layer.values()) == pytest.approx(sum(chip.values()) + 4672e-6)


def test_only_neurons_that_fire_pay_for_spikes():
    assert price(COUNTS, load_profile("loihi-measured")).by_event["spikes"] == pytest.approx(14 * 69.3e-6)


def test_loihi_2_has_limits_and_no_energy():
    with pytest.raises(InputError, match="no energy figures"):
        price(COUNTS, load_profile("loihi2"))


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_profile_says_where_it_comes_from(name):
    profile = load_profile(name.upper())
    assert profile.name == name
    assert profile.source and profile.process and profile.leaves_out


def test_a_users_file_with_a_byte_order_mark_and_capitals(tmp_path):
    path = tmp_path / "Mine.toml"
    path.write_text(OWN + 'NATIVE = ["LIF", "Synapse"]\n' + PRICES.upper(), encoding="utf-8-sig")
    profile = load_profile(path)
    assert (profile.name, profile.source) == ("Mine", "Our lab")
    assert price(COUNTS, profile).energy_uj * 1e6 == pytest.approx(2000 * 2 + 200 * 5 + 4672)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PRICES, "source"),
        (OWN, r"\[energy_pj\] table"),
        (OWN + PRICES.replace("mac = 3\n", ""), "has no `mac`"),
        (OWN + PRICES.replace("2", "-2"), "energy_pj.sop"),
        (OWN + PRICES.replace("2", "nan"), "energy_pj.sop"),
        (OWN + PRICES + "spikes = 1", "unknown field `spikes`"),
        (OWN + PRICES + "message = 1", r"needs a \[chip\] table"),
        (OWN + PRICES + "SOP = 1", "given twice"),
        (OWN + 'native = ["fft"]\n' + PRICES, "fft"),
        ("sop =", "not valid TOML"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_profile(tmp_path / "bad.toml")


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="loihi-measured"):
        load_profile("loihi3")


@pytest.mark.parametrize(
    ("weights", "read_pj"), [(10, 5), (2**11, 5), (2**18, 50), (round(2**14.5), 250**0.5), (10**9, 650)]
)
def test_memory_is_priced_by_its_size_for_spikes_and_graded_values_alike(weights, read_pj):
    spiking = Layer(
        "a", "lif", (Work("synapse", sops=70),), weights, 2**17, neuron_updates=9, states_per_neuron=2
    )
    relu = Layer("a", "relay", (Work("graded_synapse", macs=70),), weights, 2**17)
    first, second = (
        price(Counts((layer,), 8), load_profile("45nm-memory")).by_event for layer in (spiking, relu)
    )
    assert first["weight_reads"] == second["weight_reads"] == pytest.approx(70 * read_pj * 1e-6, rel=1e-4)
    assert first["state_accesses"] == pytest.approx(9 * 2 * 2 * 50e-6)  # 2^18 states of 4 bytes
    assert "state_accesses" not in second
