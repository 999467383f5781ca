# R's half of against_r.py: answers each case of FOLDER/cases.json, in FOLDER/<number>.json.
folder <- commandArgs(trailingOnly = TRUE)[1]
invisible(Sys.setlocale("LC_COLLATE", "C")) # Levels in code-point order, as in riata.
options(warn = -1)
glmnet::glmnet.control(fdev = 0, devmax = 1, mxitnr = 100)
families <- list(gaussian = gaussian(), binomial = binomial(), poisson = poisson(), gamma = Gamma("log"))

attempt <- function(answer) tryCatch(answer, error = function(e) list(error = conditionMessage(e)))

unpenalised <- function(formula, table, family, x, y) {
  linear <- lm(formula, table, tol = 1e-11) # By default lm also drops columns that are only nearly dependent.
  kept <- !is.na(coef(linear))
  fit <- if (family == "gaussian") linear else {
    # A tighter tolerance would also stop glm from noticing aliased columns, so they are dropped first. The second
    # call matters because glm takes its standard errors from the weights of the step before its last.
    settings <- glm.control(epsilon = 1e-13, maxit = 100)
    independent <- x[, kept, drop = FALSE]
    first <- glm(y ~ 0 + independent, families[[family]], control = settings)
    glm(y ~ 0 + independent, families[[family]], start = coef(first), control = settings)
  }
  coef <- stderr <- rep(NA_real_, ncol(x))
  coef[kept] <- coef(fit, complete = FALSE)
  stderr[kept] <- sqrt(diag(if (family == "gaussian") vcov(fit, complete = FALSE) else vcov(fit)))
  list(
    coef = I(coef), stderr = I(stderr), deviance = deviance(fit), aic = AIC(fit), rank = linear$rank,
    default_rank = qr(x)$rank, converged = !isFALSE(fit$converged),
    vif = if (family == "gaussian") attempt(list(values = I(unname(as.matrix(car::vif(linear))[, 1]))))
  )
}

# glmnet on riata's objective: every level has a column, and only numbers are scaled.
penalised <- function(frame, y, family, l1_ratio) {
  spread <- function(v) sqrt(mean((v - mean(v))^2))
  blocks <- lapply(frame[-1], function(v) if (is.numeric(v)) cbind(v) else 1 * outer(v, sort(unique(v)), "=="))
  x <- do.call(cbind, blocks)
  scales <- apply(x, 2, spread)
  scales[scales == 0 | !rep(sapply(frame[-1], is.numeric), sapply(blocks, ncol))] <- 1
  z <- scale(x, scale = scales)
  slope <- (y - mean(y)) / if (family == "gamma") mean(y) else 1
  alphas <- max(abs(crossprod(z, slope))) / length(y) / l1_ratio * 10^-seq(0.1, 3, length.out = 8)
  # glmnet divides a Gaussian response by its spread, and with it the ridge part of the penalty.
  ridge <- (1 - l1_ratio) * if (family == "gaussian") spread(y) else 1
  fit <- glmnet::glmnet(
    z, y, if (family == "gamma") families$gamma else family,
    alpha = l1_ratio / (l1_ratio + ridge), lambda = alphas * (l1_ratio + ridge), standardize = FALSE, thresh = 1e-12
  )
  list(
    x = unname(x), scales = I(unname(scales)), alphas = I(alphas), intercepts = I(unname(fit$a0)),
    coefs = unname(t(as.matrix(fit$beta)))
  )
}

answer <- function(case) {
  table <- read.csv(
    case$file, check.names = FALSE, na.strings = c("", "NA", "."), strip.white = TRUE, stringsAsFactors = TRUE,
    encoding = "UTF-8"
  )
  formula <- as.formula(case$r_formula)
  frame <- model.frame(formula, table, drop.unused.levels = TRUE)
  y <- model.response(frame)
  if (case$family == "binomial") {
    # R takes `True` for a level, and `TRUE` for a boolean.
    y <- as.numeric(if (is.numeric(y)) y else toupper(y) == toupper(if (is.null(case$event)) TRUE else case$event))
    table[[all.vars(formula)[1]]] <- replace(rep(NA, nrow(table)), as.integer(rownames(frame)), y)
  }
  design <- attempt(list(x = model.matrix(formula, frame)))
  list(
    rows = nrow(frame), y = I(unname(y)), x = unname(design$x),
    fit = if (is.null(design$x)) design else attempt(unpenalised(formula, table, case$family, design$x, y)),
    path = if (!is.null(case$l1_ratio)) attempt(penalised(frame, y, case$family, case$l1_ratio))
  )
}

for (case in jsonlite::read_json(file.path(folder, "cases.json"))) {
  result <- suppressMessages(attempt(answer(case)))
  target <- file.path(folder, paste0(case$number, ".json"))
  jsonlite::write_json(result, target, auto_unbox = TRUE, digits = I(17), na = "null", null = "null")
}
