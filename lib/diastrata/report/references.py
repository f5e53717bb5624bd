"""The works that more than one study may cite."""

AHLQVIST = (
    "Ahlqvist E, Storm P, Käräjämäki A, et al. Novel subgroups of adult-onset diabetes and their association "
    "with outcomes: a data-driven cluster analysis of six variables. Lancet Diabetes Endocrinol. 2018;6(5):361–369."
)
BREIMAN = "Breiman L. Random forests. Mach Learn. 2001;45(1):5–32."
HENNIG = "Hennig C. Cluster-wise assessment of cluster stability. Comput Stat Data Anal. 2007;52(1):258–271."
LEVY = (
    "Levy JC, Matthews DR, Hermans MP. Correct Homeostasis Model Assessment (HOMA) evaluation uses the computer "
    "program. Diabetes Care. 1998;21(12):2191–2192."
)
VAN_BUUREN = (
    "van Buuren S, Groothuis-Oudshoorn K. mice: multivariate imputation by chained equations in R. "
    "J Stat Softw. 2011;45(3):1–67."
)
MATSUO = (
    "Matsuo S, Imai E, Horio M, et al. Revised equations for estimated GFR from serum creatinine in Japan. "
    "Am J Kidney Dis. 2009;53(6):982–992."
)
ORDONEZ_GUILLEN = (
    "Ordoñez-Guillen NE, et al. Machine learning based study for the classification of Type 2 diabetes mellitus "
    "subtypes. BioData Min. 2023."
)
TANABE = (
    "Tanabe H, Sato M, Miyake A, et al. Machine learning-based reproducible prediction of type 2 diabetes "
    "subtypes. Diabetologia. 2024. doi:10.1007/s00125-024-06248-8."
)
MORGAN_BENITA = (
    "Morgan-Benita JA, et al. Hard voting ensemble approach for the detection of type 2 diabetes in Mexican "
    "population with non-glucose related features. Healthcare (Basel). 2022."
)
HOWLADER = (
    "Howlader KC, et al. Machine learning models for classification and identification of significant attributes "
    "to detect type 2 diabetes. Health Inf Sci Syst. 2022. doi:10.1007/s13755-021-00168-2."
)
