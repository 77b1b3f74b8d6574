//! SQLAlchemy, with Flask-SQLAlchemy and SQLModel.

pub mod column;
pub mod shape;
