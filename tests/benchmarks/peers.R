# Fits R's density estimators for peers.py.
#   Rscript peers.R                 prints the version of R and of each package found
#   Rscript peers.R SAMPLES FITS    reads one sample a line; writes "row;setting;form;numbers"

wanted <- c("ks", "mclust", "logspline")
found <- wanted[vapply(wanted, requireNamespace, TRUE, quietly = TRUE)]
paths <- commandArgs(trailingOnly = TRUE)
if (length(paths) == 0) {
  writeLines(c(paste("R", getRversion()), vapply(found, \(p) paste(p, packageVersion(p)), "")))
  quit()
}

# The default grids, of 1,000 and 401 cells, are too coarse for large or heavy-tailed samples.
cells <- 10000L
kernel <- function(h) list("kernel", h)
settings <- list(
  "R bw.SJ: solve the equation" = \(x) kernel(bw.SJ(x, nb = cells)),
  "R bw.ucv: default range" = \(x) kernel(bw.ucv(x, nb = cells)),
  "R bw.ucv: wide range" = \(x) kernel(bw.ucv(x, nb = cells, lower = 0.01 * sd(x) / length(x)^0.2))
)
if ("ks" %in% found) {
  settings[["R ks: plug-in"]] <- \(x) kernel(ks::hpi(x, bgridsize = cells))
  settings[["R ks: smoothed CV"]] <- \(x) kernel(ks::hscv(x, bgridsize = cells))
}
if ("mclust" %in% found) {
  suppressMessages(library(mclust))
  settings[["R mclust: BIC"]] <- function(x) {
    p <- Mclust(x, verbose = FALSE)$parameters
    list("normals", c(p$pro, p$mean, rep_len(sqrt(p$variance$sigmasq), length(p$pro))))
  }
}
if ("logspline" %in% found) {
  settings[["R logspline: BIC"]] <- function(x) {
    capture.output(fit <- logspline::logspline(x))
    reach <- range(x) + c(-1, 1) * diff(range(x))
    t <- sort(unique(c(seq(reach[1], reach[2], length.out = 3000), quantile(x, 0:1000 / 1000))))
    list("curve", c(t, logspline::dlogspline(t, fit)))
  }
}

samples <- strsplit(readLines(paths[1]), " ")
output <- file(paths[2], "w")
for (row in seq_along(samples)) {
  for (name in names(settings)) {
    set.seed(row)
    fit <- tryCatch(
      suppressWarnings(settings[[name]](as.numeric(samples[[row]]))),
      error = \(e) list("failed", 0)
    )
    writeLines(paste(row - 1, name, fit[[1]], paste(fit[[2]], collapse = " "), sep = ";"), output)
  }
}
close(output)
