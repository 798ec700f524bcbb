"""Speed against what users run today (`compare`), and against budgets in every interface (`wide`)."""
