# Gaussian-process regression in R, with the jsonlite package.
#
#     kensan check gp -- Rscript examples/gp.R

shapes <- list(
  rbf = function(r) exp(-r^2 / 2),
  matern12 = function(r) exp(-r),
  matern32 = function(r) (1 + sqrt(3) * r) * exp(-sqrt(3) * r),
  matern52 = function(r) (1 + sqrt(5) * r + 5 * r^2 / 3) * exp(-sqrt(5) * r)
)

covariance <- function(kernel, a, b) {
  lengthscale <- rep_len(kernel$lengthscale, ncol(a))
  squares <- lapply(seq_len(ncol(a)), function(j) (outer(a[, j], b[, j], "-") / lengthscale[j])^2)
  kernel$variance * shapes[[kernel$type]](sqrt(Reduce("+", squares)))
}

answer <- function(request) {
  kernel <- request$kernel
  if (is.null(kernel) || !kernel$type %in% names(shapes)) {
    return(list(unsupported = "only the RBF and Matern kernels"))
  }
  x <- request$x + 0 # Whole numbers arrive as integers, which can overflow.
  upper <- chol(covariance(kernel, x, x) + diag(request$noise_variance, nrow(x)))
  whitened <- backsolve(upper, request$y, transpose = TRUE)
  if (request$task == "gp.log_marginal_likelihood") {
    return(list(value = -sum(whitened^2) / 2 - sum(log(diag(upper))) - nrow(x) / 2 * log(2 * pi)))
  }
  v <- backsolve(upper, covariance(kernel, x, request$x_new), transpose = TRUE)
  posterior <- covariance(kernel, request$x_new, request$x_new) - crossprod(v)
  list(mean = drop(crossprod(v, whitened)), variance = diag(posterior), covariance = posterior)
}

for (line in readLines(file("stdin"))) {
  # By default jsonlite keeps only four decimals.
  writeLines(jsonlite::toJSON(answer(jsonlite::fromJSON(line)), auto_unbox = TRUE, digits = I(17)))
}
