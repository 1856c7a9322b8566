"""Which measurements does a linear SVM really need?

The data are the Breast Cancer Wisconsin (Diagnostic) set of W. H. Wolberg, W. N. Street and
O. L. Mangasarian, which scikit-learn ships: 569 tumours, and here the ten mean measurements of their nuclei.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold

from numerics import MarginClassifier

data = load_breast_cancer(as_frame=True)
measurements = data.data.filter(like="mean ")
diagnosis = data.target.map(dict(enumerate(data.target_names.tolist())))
svm = MarginClassifier("hinge")

print(svm.fit(measurements, diagnosis).summary())
sizes = ["mean radius", "mean perimeter", "mean area"]
print(
    f"\nThe three sizes hide each other, but together have a p-value of {svm.wald_test(sizes).p_value:.2g}.\n"
)

selection = svm.backward_eliminate(measurements, diagnosis, alpha=0.05)
for name, test in selection.dropped:
    print(f"dropped {name} (p-value {test.p_value:.2f})")
print(f"\n{selection.classifier.summary()}\n")

# The selection is repeated inside each fold, or the held-out rows would have helped to make it.
errors = {"all ten": 0, "the selected ones": 0}
for train, held_out in StratifiedKFold(10, shuffle=True, random_state=0).split(measurements, diagnosis):
    x, y = measurements.iloc[train], diagnosis.iloc[train]
    chosen = svm.backward_eliminate(x, y)
    new, truth = measurements.iloc[held_out], diagnosis.iloc[held_out]
    errors["all ten"] += (svm.fit(x, y).predict(new) != truth).sum()
    errors["the selected ones"] += (chosen.classifier.predict(new[list(chosen.kept)]) != truth).sum()
for name, count in errors.items():
    print(f"Cross-validated error with {name}: {count / len(diagnosis):.1%}")
