"""The papers that the methods paragraph can cite."""

import re

_PAPERS = {
    "Benavoli et al. 2016": "Benavoli, A., Corani, G. and Mangili, F. (2016). Should we really use "
    "post-hoc tests based on mean-ranks? Journal of Machine Learning Research 17(5), 1–10.",
    "Benavoli et al. 2017": "Benavoli, A., Corani, G., Demšar, J. and Zaffalon, M. (2017). Time "
    "for a change: a tutorial for comparing multiple classifiers through Bayesian analysis. "
    "Journal of Machine Learning Research 18(77), 1–36.",
    "Breiman 2001": "Breiman, L. (2001). Random forests. Machine Learning 45, 5–32.",
    "Chawla et al. 2002": "Chawla, N. V., Bowyer, K. W., Hall, L. O. and Kegelmeyer, W. P. (2002). "
    "SMOTE: synthetic minority over-sampling technique. Journal of Artificial Intelligence "
    "Research 16, 321–357.",
    "Corani and Benavoli 2015": "Corani, G. and Benavoli, A. (2015). A Bayesian approach for "
    "comparing cross-validated algorithms on multiple data sets. Machine Learning 100, 285–304.",
    "DeLong et al. 1988": "DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). "
    "Comparing the areas under two or more correlated receiver operating characteristic curves: "
    "a nonparametric approach. Biometrics 44(3), 837–845.",
    "Demšar 2006": "Demšar, J. (2006). Statistical comparisons of classifiers over multiple data "
    "sets. Journal of Machine Learning Research 7, 1–30.",
    "Friedman 1937": "Friedman, M. (1937). The use of ranks to avoid the assumption of normality "
    "implicit in the analysis of variance. Journal of the American Statistical Association "
    "32(200), 675–701.",
    "Holm 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics 6(2), 65–70.",
    "Iman and Davenport 1980": "Iman, R. L. and Davenport, J. M. (1980). Approximations of the "
    "critical region of the Friedman statistic. Communications in Statistics: Theory and Methods "
    "9(6), 571–595.",
    "McNemar 1947": "McNemar, Q. (1947). Note on the sampling error of the difference between "
    "correlated proportions or percentages. Psychometrika 12(2), 153–157.",
    "Nadeau and Bengio 2003": "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization "
    "error. Machine Learning 52, 239–281.",
    "Pratt 1959": "Pratt, J. W. (1959). Remarks on zeros and ties in the Wilcoxon signed rank "
    "procedures. Journal of the American Statistical Association 54(287), 655–667.",
    "Schuirmann 1987": "Schuirmann, D. J. (1987). A comparison of the two one-sided tests "
    "procedure and the power approach for assessing the equivalence of average bioavailability. "
    "Journal of Pharmacokinetics and Biopharmaceutics 15(6), 657–680.",
    "Vickers and Elkin 2006": "Vickers, A. J. and Elkin, E. B. (2006). Decision curve analysis: a "
    "novel method for evaluating prediction models. Medical Decision Making 26(6), 565–574.",
    "Wilcoxon 1945": "Wilcoxon, F. (1945). Individual comparisons by ranking methods. Biometrics "
    "Bulletin 1(6), 80–83.",
}


def cited_in(text: str) -> list[str]:
    """The papers that `text` cites, as "(Holm, 1979)" or as "Holm (1979)"."""
    plain = re.sub(r"[,()]", "", text)
    return [paper for key, paper in _PAPERS.items() if key in plain]
