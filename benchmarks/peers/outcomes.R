# NHANES's outcomes by subtype, with survey and survival, on all cores: Rscript outcomes.R FOLDER
#
# Table 1, weighted odds and hazard ratios under each labelling, curves, multiply imputed hazard ratios, the C-index,
# prevalence and the bootstrap of k-means. It is given the subtypes and the number of imputations. It leaves out
# Fine-Gray regression, the analyses that need the classifier, and trends; it counts labels where we sum
# probabilities, and in an imputed data set it gives the subtype of the nearest mean. Predictive mean matching is
# written out, which is faster than the package mice. It prints its seconds after loading the libraries.
suppressMessages({library(data.table); library(survey); library(survival); library(parallel)})
options(survey.lonely.psu = "adjust")
started <- Sys.time()
setwd(commandArgs(TRUE)[1])

adults <- fread("cohort.csv", na.strings = "")
adults[, stratum := .GRP, by = .(cycle, stratum)]
pooled <- function(weight, four) ifelse(!is.na(four) & four > 0, 4 * four, 2 * weight)
people <- adults[has_diabetes & is.na(exclusion)]
people[, `:=`(
  weight = pooled(exam_weight, exam_weight_4yr), death = died, time = followup_years,
  duration = fcoalesce(as.numeric(diabetes_duration), pmax(age - age_at_diagnosis, 0)),
  kidney_disease = egfr < 60, albuminuria = albumin_creatinine_ratio >= 30,
  high_fib_4 = age * ast / platelets / sqrt(alt) >= 2.67,
  cardiovascular_death = ifelse(died, cause_of_death %in% c("heart disease", "stroke"), FALSE),
  cancer_death = ifelse(died, cause_of_death %in% "cancer", FALSE))]
labellings <- grep("^by_", names(people), value = TRUE)
people[, (labellings) := lapply(.SD, function(x) relevel(factor(x), "MARD")), .SDcols = labellings]
five <- c("age_at_diagnosis", "bmi", "hba1c", "homa2_b", "homa2_ir")
complications <- c("kidney_disease", "albuminuria", "retinopathy", "cardiovascular_disease", "high_fib_4")
deaths <- c("death", "cardiovascular_death", "cancer_death")
full <- c("age", "sex", "duration", "ethnicity", "ever_smoked")
people[, measured := complete.cases(.SD), .SDcols = five]
people <- as.data.frame(people[weight > 0])
modelled <- c(labellings, five, complications, deaths, full, "time", "measured", "psu", "stratum", "weight")
design_of <- function(rows) svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = rows[modelled])
design <- design_of(people)

ratios <- function(design, outcome, analysis, covariates, labelling = "by_andis") {
  needed <- c(outcome, labelling, covariates, if (outcome %in% deaths) "time")
  design <- design[complete.cases(design$variables[needed]), ]
  if (outcome %in% deaths) {
    fit <- svycoxph(reformulate(c(labelling, covariates), sprintf("Surv(time, %s)", outcome)), design, x = TRUE)
    cox.zph(fit, terms = FALSE, global = FALSE)
  } else fit <- svyglm(reformulate(c(labelling, covariates), outcome), design, family = quasibinomial)
  own <- startsWith(names(coef(fit)), labelling)
  data.table(outcome, analysis, subtype = sub(labelling, "", names(coef(fit))[own]),
             ratio = exp(coef(fit)[own]), se = SE(fit)[own])
}
of_outcome <- function(outcome) rbindlist(c(
  list(ratios(design, outcome, "crude", NULL), ratios(design, outcome, "age_sex", full[1:2]),
       ratios(design, outcome, "adjusted", full), ratios(subset(design, duration <= 5), outcome, "recent_onset", full),
       if (outcome %in% deaths) ratios(subset(design, measured), outcome, "measured", full[1:2])),
  lapply(setdiff(labellings, "by_andis"), function(name) ratios(design, outcome, name, full, name))))

followed <- people[!is.na(people$death) & !is.na(people$time), ]
followed_design <- design_of(followed)
hazard <- survfit(Surv(time, death) ~ 1, followed)
incomplete <- cbind(log1p(as.matrix(followed[c(five, "waist", "hdl", "glucose")])), smoked = followed$ever_smoked,
                    model.matrix(~ age + sex + ethnicity + death, followed), hazard$cumhaz[match(followed$time, hazard$time)])
imputed <- function(seed) {
  set.seed(seed)
  x <- incomplete; gaps <- is.na(x); targets <- which(colSums(gaps) > 0)
  for (j in targets) x[gaps[, j], j] <- sample(x[!gaps[, j], j], sum(gaps[, j]), TRUE)
  for (j in rep(targets, 5)) {
    known <- x[!gaps[, j], -j]; y <- x[!gaps[, j], j]
    inverse <- chol2inv(chol(crossprod(known))); beta <- inverse %*% crossprod(known, y); fitted <- known %*% beta
    drawn <- beta + sqrt(sum((y - fitted)^2) / rchisq(1, length(y) - ncol(known))) * t(chol(inverse)) %*% rnorm(ncol(known))
    order <- order(fitted)
    near <- findInterval(x[gaps[, j], -j, drop = FALSE] %*% drawn, fitted[order]) + sample(-2:2, sum(gaps[, j]), TRUE)
    x[gaps[, j], j] <- y[order[pmin(pmax(near, 1), length(y))]]
  }
  z <- scale(expm1(x[, five])); subtype <- followed$by_andis; sure <- followed$measured & !is.na(subtype)
  means <- rowsum(z[sure, ], subtype[sure]) / tabulate(subtype[sure])
  subtype[!sure] <- levels(subtype)[max.col(sweep(z[!sure, ] %*% t(means), 2, rowSums(means^2) / 2))]
  completed <- followed_design
  completed$variables[c("by_andis", "duration", "ever_smoked")] <-
    list(subtype, pmax(followed$age - expm1(x[, 1]), 0), x[, "smoked"])
  rbind(ratios(completed, "death", "imputed", full[1:2]), ratios(completed, "death", "imputed_adjusted", full))
}

c_index <- function(seed) {
  set.seed(seed)
  kidney <- c("egfr", "log(pmax(albumin_creatinine_ratio, 0.1))")
  rows <- followed[complete.cases(followed[c(five, "by_andis", "egfr", "albumin_creatinine_ratio")]), ]
  fold <- sample(rep_len(1:5, nrow(rows))); y <- Surv(rows$time, rows$death)
  sapply(list(NULL, "by_andis", five, kidney, c(kidney, "by_andis")), function(extra) {
    x <- model.matrix(reformulate(c("age", "sex", extra)), rows)[, -1]
    sapply(1:5, function(k) {
      fit <- coxph.fit(x[fold != k, ], y[fold != k], NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, FALSE)
      concordancefit(y[fold == k], c(x[fold == k, ] %*% coef(fit)), reverse = TRUE, std.err = FALSE)$concordance
    })
  })
}

curves <- function(outcome) {
  state <- factor(ifelse(followed[[outcome]], 1, 2 * followed$death), 0:2)
  fit <- if (outcome == "death") survfit(Surv(time, death) ~ by_andis, followed, weights = weight, robust = TRUE)
         else survfit(Surv(time, state) ~ by_andis, followed, weights = weight)
  list(summary(fit, seq(0, 20, 0.25)), survdiff(Surv(time, state == 1) ~ by_andis, followed))
}

table_one <- function(rows) lapply(c(five, full, "diagnosed", "on_insulin", "on_pills", "glucose", "insulin", "c_peptide",
    "waist", "systolic", "diastolic", "hdl", "ldl", "triglycerides", "alt", "egfr", "albumin_creatinine_ratio",
    "hypertension", "family_history"), function(name) {
  x <- rows[[name]]; group <- rows$by_andis
  if (!is.numeric(x)) return(list(prop.table(table(x, group), 2), suppressWarnings(chisq.test(table(x, group)))))
  if (abs(mean(scale(x)^3, na.rm = TRUE)) > 1)
    list(tapply(x, group, quantile, na.rm = TRUE), kruskal.test(x, group), pairwise.wilcox.test(x, group, exact = FALSE))
  else list(tapply(x, group, mean, na.rm = TRUE), tapply(x, group, sd, na.rm = TRUE), oneway.test(x ~ group, var.equal = TRUE),
            pairwise.t.test(x, group, pool.sd = FALSE))
})

centroids <- function(labelling) {
  columns <- if (labelling == "by_c_peptide") sub("(homa2.*)", "\\1_c_peptide", five) else five
  z <- scale(na.omit(people[!is.na(people[[labelling]]), columns]))
  replicate(100, {
    centres <- suppressWarnings(kmeans(z[sample(nrow(z), replace = TRUE), ], 4, nstart = 15))$centers
    tabulate(max.col(sweep(z %*% t(centres), 2, rowSums(centres^2) / 2)))
  })
}

adults[, `:=`(case = diagnosed %in% TRUE | (hba1c >= 6.5) %in% TRUE | (glucose >= 7) %in% TRUE, all = "all",
              band = findInterval(age, c(40, 50, 60, 70)), subtype = factor(fcoalesce(by_andis, "none")))]
prevalence <- function(measure, period) {
  sample <- if (measure == "diagnosed") "interview_weight" else "fasting_weight"
  rows <- adults[get(sample) > 0 & (period == "pooled" | cycle == period),
                 .(psu, stratum, all, sex, ethnicity, band, case, subtype, diagnosed = as.numeric(diagnosed %in% TRUE),
                   weight = if (period == "pooled") pooled(get(sample), get(paste0(sample, "_4yr"))) else get(sample))]
  design <- svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = rows)
  if (measure == "share") design <- subset(design, case)
  formula <- switch(measure, diagnosed = ~diagnosed, prevalence = ~as.numeric(case) + subtype, share = ~subtype)
  standard <- adults[measure != "share" | case, sum(interview_weight), keyby = band]$V1
  rbindlist(lapply(c("all", "sex", "ethnicity"), function(by) {
    crude <- svyby(formula, reformulate(by), design, svymean)
    if (all(table(design$variables[, c("band", by), with = FALSE]) > 0))
      svyby(formula, reformulate(by), svystandardize(design, ~band, reformulate(by), standard), svymean)
    data.table(measure, cycle = period, subgroup = crude[[1]], mean = coef(crude), se = unlist(SE(crude)))
  }))
}

tasks <- function(kind, f, ...) Map(function(...) list(kind = kind, f = f, arguments = list(...)), ...)
periods <- expand.grid(measure = c("diagnosed", "prevalence", "share"), period = c("pooled", unique(adults$cycle)),
                       stringsAsFactors = FALSE)
work <- c(tasks("ratios", of_outcome, c(deaths, complications)), tasks("imputed", imputed, seq_len(scan("datasets.txt", quiet = TRUE))),
          tasks("other", c_index, 1:5), tasks("other", curves, deaths), tasks("other", centroids, c("by_insulin", "by_c_peptide")),
          tasks("other", table_one, list(people, people[people$measured, ])),
          tasks("prevalence", prevalence, periods$measure, periods$period))
done <- mclapply(work, function(task) try(do.call(task$f, task$arguments)), mc.cores = detectCores())
stopifnot(!sapply(done, inherits, "try-error"))
done <- split(done, sapply(work, `[[`, "kind"))
rubin <- rbindlist(done$imputed)[, .(ratio = exp(mean(log(ratio))), se = sqrt(mean(se^2) + (1 + 1 / .N) * var(log(ratio)))),
                                 by = .(outcome, analysis, subtype)]
fwrite(rbind(rbindlist(done$ratios), rubin), "ratios.csv")
fwrite(rbindlist(done$prevalence), "prevalence.csv")
saveRDS(done$other, "other.rds", compress = FALSE)
cat(as.numeric(Sys.time() - started, units = "secs"))
