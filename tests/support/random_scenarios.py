"""Seeded random scenarios over every data model and every non-interactive registry entry."""

from itertools import islice
from random import Random

from support.reference.languages import BLOCK_STARTS, GROWTH_FORMULAS
from support.reference.rules import DEADLINES, INSERT_ROUNDS, Rules
from support.reference.sets import PREDICATES
from support.scenario_factories import build_scenario
from timelygen.engine.scenarios.registry import ROLES

KINDS = {role: [kind for kind in entries if kind != "person"] for role, entries in ROLES.items()}
KINDS["generator"].remove("km-membership")  # It reaches its query limit in most of these games.
CHAIN_KINDS = [kind for kind in KINDS["family"] if (kind, "exponential") in BLOCK_STARTS]
DENSE_PATTERNS = ["[ab]*", "a[ab]*", "[ab]*b", "a[ab]*b", "b[ab]*", "[ab]*aa[ab]*", "([ab][ab])*"]


def draw_generator(rng, allow_sbg):
    if allow_sbg and rng.random() < 0.3:
        options = {
            "blackbox": draw_generator(rng, allow_sbg=False),
            "boost": rng.choice([0.25, 1]),
            "candidates": rng.choice([3, "m"]),
        }
        return {"kind": "sbg"} | {key: value for key, value in options.items() if rng.random() < 0.7}
    kind = rng.choice([kind for kind in KINDS["generator"] if kind != "sbg"])
    if kind == "threshold":
        return {"kind": kind, "rate": rng.choice([0.2, 0.2, 0, 0.5, "2^-(i+1)"])}
    return {"kind": kind} | ({"patience": "k"} if "patient" in kind and rng.random() < 0.5 else {})


def draw_family_and_target(rng, kinds, require_limit_target):
    kind = rng.choice(kinds)
    if kind == "regex":
        return {"kind": kind, "alphabet": "ab", "languages": rng.sample(DENSE_PATTERNS, 5)}, rng.randint(1, 5)
    family, target = {"kind": kind, "twin": rng.random() < 0.4}, rng.choice([1, 2, rng.randint(1, 14)])
    if kind == "sets":
        universe = rng.choice(list(PREDICATES))
        family |= {"universe": universe, "languages": rng.sample(list(PREDICATES[universe]), 5)}
        target = rng.randint(1, 5)
    if kind in CHAIN_KINDS:
        family |= {"growth": rng.choice(["exponential", "polynomial"]), "limit_at": rng.choice([1, 1, 2, 5])}
        if rng.random() < 0.3:
            family["growth"] = rng.choice(list(GROWTH_FORMULAS))
        if kind == "blocks" and family["growth"] != "exponential":
            family["keep"] = rng.choice(["first", "last", "middle"])
    if require_limit_target:
        copy_count = 1 + family["twin"]
        target = copy_count * family["limit_at"] - rng.randrange(copy_count)
    return family, target


def draw_data_model(rng, rules, allow_alpha):
    data = {}
    if allow_alpha and rng.random() < 0.3:
        data["alpha"] = rng.choice([0.1, 0.25, 0.5, 0.7])
    if rng.random() < 0.3:
        data["omit"] = rng.sample(list(map(rules.family.to_value, islice(rules.K, 15))), 3)
    if rng.random() < 0.3:
        has_words = isinstance(next(iter(rules.K)), str)
        noise = ["a", "b", "ab", "ba", "bab", "aaab"] if has_words else range(2, 41)
        insert_rounds = [*rng.sample(range(1, 13), 2), rng.randint(13, rules.round_count)]
        data["insert"] = [{"round": t, "string": rng.choice(noise)} for t in insert_rounds]
    if rng.random() < 0.25 and has_infinite_complement(rules):
        data["insert_at"] = rng.choice(list(INSERT_ROUNDS))
        noise_rounds = set(map(INSERT_ROUNDS[data["insert_at"]], range(1, rules.round_count + 1)))
        data["insert"] = [insert for insert in data.get("insert", []) if insert["round"] not in noise_rounds]
    return data


def has_infinite_complement(rules):
    """Return whether many strings are outside K. The drawn cofinite targets exclude fewer than 20."""
    return sum(string not in rules.K for string in islice(rules.family.iter_universe(), 200)) >= 20


def draw_stages(rng, rules):
    """Return stages whose languages have an infinite intersection with K."""
    positions = [
        position
        for position in range(1, min(rules.family.size, 14) + 1)
        if rules.family.get_language(position).intersect(rules.K)
    ]
    return [{"language": rng.choice(positions), "until": t} for t in sorted(rng.sample(range(1, 50), 3))]


def draw_scenario(seed, rounds):
    rng = Random(seed)
    adversary = {"kind": rng.choice(KINDS["adversary"])}
    is_starving, is_staged = adversary["kind"] == "starving", adversary["kind"] in ("chain", "starving")
    family, target = draw_family_and_target(rng, CHAIN_KINDS if is_staged else KINDS["family"], is_starving)
    deadline = rng.choice([text for text in DEADLINES if text != "inf" or not is_starving])
    settings = {"target": target, "deadline": deadline, "rounds": rounds, "seed": seed}
    # With other growths, alpha may withhold all but finitely many strings of a level.
    has_shown_levels = family.get("growth") == "polynomial" and family.get("keep", "first") == "first"
    allow_alpha = has_shown_levels or not (is_staged or adversary["kind"] == "staged")
    settings["data"] = draw_data_model(rng, Rules(build_scenario(family, **settings)), allow_alpha)
    if "alpha" in settings["data"] and (is_staged or adversary["kind"] == "staged"):
        settings["data"]["alpha"] = rng.choice([0.5, 0.7])
    match adversary["kind"]:
        case "repeating":
            adversary["times"] = rng.choice([1, 2, 7])
        case "staged":
            adversary["stages"] = draw_stages(rng, Rules(build_scenario(family, **settings)))
        case "shuffled" | "reversed":
            adversary["window"] = rng.choice([1, 5, 64])
        case "chain":
            adversary |= {"first": rng.randint(1, 6), "ratio": rng.randint(2, 4)}
        case "script":
            rules = Rules(build_scenario(family, **settings))
            strings = islice(rules.iter_shown(rules.K), 0, 40, rng.randint(1, 4))
            adversary["strings"] = rng.choices(list(map(rules.family.to_value, strings)), k=20)
    generator = draw_generator(rng, allow_sbg=deadline not in ("inf", "2*ceil(i/2)+5"))
    return build_scenario(family, adversary, generator, **settings)
