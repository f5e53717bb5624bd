# caret on the Pima table, for compare.py. Arguments: z-scored table, subsets, cores, output file.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(for (name in c("caret", "import", "mboost", "LiblineaR", "nnet", "arm", "gbm", "gam", "klaR", "pROC"))
  library(name, character.only = TRUE))
table <- read.csv(arguments[1])
subsets <- strsplit(readLines(arguments[2]), ",")
outcome <- factor(table$outcome, labels = c("no", "yes"))
control <- trainControl(
  "cv", index = lapply(setNames(0:9, paste0("Fold", 0:9)), function(k) which(table$fold != k)),
  classProbs = TRUE, returnData = FALSE,
  summaryFunction = function(...) c(defaultSummary(...), twoClassSummary(...), mnLogLoss(...))
)
methods <- c(rlr = "regLogistic", gamloess = "gamLoess", gamboost = "gamboost", nb = "nb", gbm = "gbm",
             pmr = "multinom", bglm = "bayesglm", glm = "glm")
quiet <- list(gbm = list(verbose = FALSE), pmr = list(trace = FALSE))
pairs <- expand.grid(subset = seq_along(subsets), classifier = names(methods), stringsAsFactors = FALSE)

one <- function(n) {
  name <- pairs$classifier[n]
  set.seed(1)
  fit <- suppressWarnings(do.call(train, c(list(
    x = table[subsets[[pairs$subset[n]]]], y = outcome, method = methods[[name]], metric = "Accuracy",
    trControl = control), quiet[[name]])))
  mean(fit$resample$ROC)
}
invisible(one(nrow(pairs)))  # so that the forks start with caret's code loaded
pairs$seconds <- system.time(
  pairs$auroc <- unlist(parallel::mclapply(seq_len(nrow(pairs)), one, mc.cores = as.integer(arguments[3])))
)[["elapsed"]]
write.csv(pairs, arguments[4], row.names = FALSE)
