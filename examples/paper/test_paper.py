from pathlib import Path

from verify.testing import claim_tests

test_paper = claim_tests(Path(__file__).parent / "claims.toml", routes=("symbolic", "quadrature"))
