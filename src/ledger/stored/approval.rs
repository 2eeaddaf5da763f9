//! Questions, and the decisions that the gateway sent.

use serde::{Deserialize, Serialize};

use super::words::Spelled;
use crate::model::{Answer, Decision, Question, QuestionOption, Verdict};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StoredQuestion {
    id: String,
    question: String,
    header: Option<String>,
    detail: Option<String>,
    options: Vec<StoredOption>,
    multi_select: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredOption {
    label: String,
    description: Option<String>,
}

impl From<Question> for StoredQuestion {
    fn from(
        Question {
            id,
            question,
            header,
            detail,
            options,
            multi_select,
        }: Question,
    ) -> Self {
        let option = |QuestionOption { label, description }| StoredOption { label, description };
        let options = options.into_iter().map(option).collect();
        Self {
            id,
            question,
            header,
            detail,
            options,
            multi_select,
        }
    }
}

impl From<StoredQuestion> for Question {
    fn from(
        StoredQuestion {
            id,
            question,
            header,
            detail,
            options,
            multi_select,
        }: StoredQuestion,
    ) -> Self {
        let option = |StoredOption { label, description }| QuestionOption { label, description };
        let options = options.into_iter().map(option).collect();
        Self {
            id,
            question,
            header,
            detail,
            options,
            multi_select,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredDecision {
    outcome: Option<Spelled<Verdict>>,
    answers: Option<Vec<StoredAnswer>>,
}

#[derive(Serialize, Deserialize)]
struct StoredAnswer {
    id: String,
    selected: Vec<String>,
    custom: Option<String>,
}

impl From<Decision> for StoredDecision {
    fn from(
        Decision {
            outcome, answers, ..
        }: Decision,
    ) -> Self {
        let answer = |Answer {
                          id,
                          selected,
                          custom,
                      }| StoredAnswer {
            id,
            selected,
            custom,
        };
        Self {
            outcome: outcome.map(Spelled),
            answers: answers.map(|all| all.into_iter().map(answer).collect()),
        }
    }
}

impl From<StoredDecision> for Decision {
    fn from(StoredDecision { outcome, answers }: StoredDecision) -> Self {
        let answer = |StoredAnswer {
                          id,
                          selected,
                          custom,
                      }| Answer {
            id,
            selected,
            custom,
        };
        Self {
            reason: None,
            outcome: outcome.map(|Spelled(verdict)| verdict),
            answers: answers.map(|all| all.into_iter().map(answer).collect()),
        }
    }
}
