foldry_test(budget_test SOURCES budget_test.cc LINKS foldry_jobs)
