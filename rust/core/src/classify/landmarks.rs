//! The rows that solved weights are a combination of, and their similarities to other rows.
//!
//! These products are nearly all the work of solving. Phasors of five bits make them several times
//! quicker than floats, and their rounding is far below any useful penalty.

use std::sync::Arc;

use super::Encoding;
use crate::buffer::lazy_zeros;
use crate::codebook::Sketch;
use crate::error::ensure;
use crate::kernels::SMALL_LIMIT;
use crate::phase::Rows;
use crate::{Result, parallel};

/// Rows that one job takes: few enough to stay in the cache while the landmarks pass by.
const BAND: usize = 48;

pub struct Landmarks {
    encoding: Arc<Encoding>,
    sketch: Sketch,
    count: usize,
}

impl Landmarks {
    pub fn new(encoding: Arc<Encoding>, values: &[f64]) -> Result<Self> {
        let phases = encoding.encode(values)?;
        ensure!(phases.count() > 0, Invalid, "there must be a landmark");
        Ok(Self { sketch: Sketch::new(&phases)?, count: phases.count(), encoding })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each landmark's cosines and then sines, at amplitude [`SMALL_LIMIT`].
    pub fn planes(&self) -> impl Iterator<Item = &[i8]> {
        let len = 2 * self.encoding.recipe().dim;
        self.sketch.rows().chunks(self.sketch.width).map(move |row| &row[..len])
    }

    /// The similarity of each row to each landmark.
    pub fn similarities(&self, values: &[f64]) -> Result<Vec<f32>> {
        self.compare(&Sketch::new(&self.encoding.encode(values)?)?, |_| self.count)
    }

    /// The same among the landmarks. Only the diagonal and what is below it are filled in.
    pub fn lower_triangle(&self) -> Result<Vec<f32>> {
        self.compare(&self.sketch, |end| end)
    }

    /// `reach` says how many landmarks the band of rows that ends at an index needs.
    fn compare(&self, rows: &Sketch, reach: impl Fn(usize) -> usize + Sync) -> Result<Vec<f32>> {
        let width = rows.width;
        let one = f32::from(SMALL_LIMIT).powi(2) * self.encoding.recipe().dim as f32;
        let mut out = lazy_zeros(rows.rows().len() / width * self.count)?;
        let bands: Vec<_> = rows.rows().chunks(BAND * width).collect();
        let products = parallel::each(0..bands.len(), BAND * width * self.count, |part| {
            let of_band = |index: usize| {
                let probes: Vec<u8> = bands[index]
                    .iter()
                    .map(|&part| SMALL_LIMIT.wrapping_add_signed(part))
                    .collect();
                let len = probes.len() / width;
                let reach = reach(index * BAND + len);
                let mut products = vec![0; len * reach];
                self.sketch.score_first(reach, &probes, &mut products);
                (reach, products)
            };
            part.map(of_band).collect()
        });
        let rows = products.iter().flat_map(|(reach, products)| products.chunks(*reach));
        for (out, products) in out.chunks_mut(self.count).zip(rows) {
            out.iter_mut().zip(products).for_each(|(out, &product)| *out = product as f32 / one);
        }
        Ok(out)
    }
}
