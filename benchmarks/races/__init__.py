"""Every race, by name. Each is made from the options of the run and a random generator."""

from races import estimators, everyday, fits, paths, posteriors

GROUPS = {
    "Paths": paths.PATHS,
    "Cross-validation and selection": paths.SELECTION,
    "Fits and diagnosis": fits.RACES,
    "Posteriors": posteriors.RACES,
    "scikit-learn's estimators": estimators.RACES,
    "Tables, prediction and files": everyday.RACES,
}
