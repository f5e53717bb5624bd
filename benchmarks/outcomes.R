# The analyses of `outcomes` in R, given each person's subtype probabilities. Prints its seconds, less R's start.
suppressPackageStartupMessages({ library(survey); library(survival); library(mice); library(parallel) })
arguments <- commandArgs(TRUE)
options(survey.lonely.psu = "adjust", mc.cores = as.integer(arguments[2]))
people <- read.csv(arguments[1], na.strings = "")
started <- Sys.time()

p <- c("p_sidd", "p_sird", "p_mod", "p_mard")
five <- c("age_at_diagnosis", "bmi", "hba1c", "homa2_b", "homa2_ir")
people[p][is.na(people[p])] <- 0
people <- transform(people, all = "all", unit = paste(cycle, stratum, psu), stratum = paste(cycle, stratum),
                    case = +(has_diabetes == "True"), told = +(diagnosed %in% "True"), event = died == "True")
cases <- subset(people, is.na(exclusion) & !is.na(followup_years))
cases$classified <- p[max.col(cases[p])]
labelled <- subset(cases, !is.na(subtype))

# One call gives every estimate of a breakdown, with its standard error.
prevalence <- function(weight, values, domain = TRUE) function() {
  kept <- people[[weight]] > 0 & !is.na(people[[weight]])
  design <- svydesign(~unit, strata = ~stratum, weights = reformulate(weight), data = people[kept, ])
  design <- design[(kept & domain)[kept], ]
  for (period in c("all", "cycle")) for (by in c("all", "sex", "ethnicity"))
    svyby(reformulate(values), reformulate(unique(c(period, by))), design, svymean)
}
hazards <- function(rows, terms) {
  fit <- coxph(reformulate(terms, "Surv(followup_years, event)"), rows, cluster = unit, x = TRUE)
  cox.zph(fit, terms = FALSE)
}
survival <- function() {
  survfit(Surv(followup_years, event) ~ classified, cases)
  survdiff(Surv(followup_years, event) ~ classified, cases)
  hazards(cases, c("classified", "age", "sex"))
  hazards(labelled, "subtype")
  hazards(labelled, c("subtype", "age", "sex"))
  for (round in 1:5) {
    fold <- sample(rep_len(1:5, nrow(labelled)))
    for (k in 1:5) for (extra in list(NULL, "subtype", five)) {
      fit <- coxph(reformulate(c("age", "sex", extra), "Surv(followup_years, event)"), labelled[fold != k, ])
      test <- transform(labelled[fold == k, ], risk = predict(fit, labelled[fold == k, ]))
      concordance(Surv(followup_years, event) ~ risk, test, reverse = TRUE)
    }
  }
}
imputed <- function() {
  inputs <- cbind(log1p(cases[c(five, "waist", "hdl")]), age = cases$age, male = +(cases$sex == "male"),
                  event = +cases$event, hazard = nelsonaalen(cases, followup_years, event))
  for (filled in complete(mice(inputs, m = 5, maxit = 10, printFlag = FALSE), "all")) {
    points <- scale(filled[five])
    centroids <- rowsum(points, cases$classified) / c(table(cases$classified))
    cases$nearest <- factor(max.col(sweep(2 * points %*% t(centroids), 2, rowSums(centroids^2))))
    hazards(cases, c("nearest", "age", "sex"))
  }
}

parts <- list(imputed, imputed, survival, prevalence("interview_weight", "told"),
              prevalence("fasting_weight", c("case", p)), prevalence("fasting_weight", p, people$case == 1))
results <- mclapply(parts, function(part) part(), mc.preschedule = FALSE)
stopifnot(!sapply(results, inherits, "try-error"))
cat(difftime(Sys.time(), started, units = "secs"))
