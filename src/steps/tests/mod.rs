mod tools;
mod verdicts;
