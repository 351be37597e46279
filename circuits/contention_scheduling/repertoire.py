"""The actions, their roles, and what can fill a role."""

# Five objects and two hands, each seen as eight features.
CANDIDATES = {"object": range(5), "hand": range(5, 7)}
CANDIDATE_NAMES = (*(f"object_{k + 1}" for k in CANDIDATES["object"]), "left_hand", "right_hand")
FEATURES = range(8)
ACTIONS = {
    "pickup": ("object", "hand"),
    "discard": ("hand",),
    "open": ("object", "hand"),
    "close": ("object", "hand"),
    "pour": ("object", "object"),
    "dip": ("object", "object"),
    "empty": ("object", "object"),
    "stir": ("object", "object"),
}
# The action and the kind of each role. A pair is a role with one of the candidates that could fill it.
ROLES = [(action, kind) for action, kinds in enumerate(ACTIONS.values()) for kind in kinds]
PAIRS = [(role, each) for role, (_, kind) in enumerate(ROLES) for each in CANDIDATES[kind]]


def each_feature(text: str, between: str = "\n") -> str:
    """Brian2 has no vectors, so text about the component {k} of one is written for all eight."""
    return between.join(text.format(k=k) for k in FEATURES)
